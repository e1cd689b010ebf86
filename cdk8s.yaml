language: typescript
app: node --import tsx examples/shop/main.ts
