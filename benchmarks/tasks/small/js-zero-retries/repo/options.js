export function withDefaults(options = {}) {
  return {
    retries: options.retries || 3,
    timeout: options.timeout ?? 1000,
  };
}
