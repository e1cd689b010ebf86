export {
  DEFAULT_ENVIRONMENT,
  EMPTY_LOCK,
  LOCK_FILE,
  type Lock,
  type LockEdit,
  LockError,
  type LockedImage,
  type LockFault,
  type Locks,
  type Promotion,
} from './lock';
export { editLock, type LockChange, parseLocks, readLock, readLocks } from './store';
