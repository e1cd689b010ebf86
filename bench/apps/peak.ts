// Loaded before an app, to report its memory.
process.on('exit', () => console.error(`peak-kB ${process.resourceUsage().maxRSS}`));
