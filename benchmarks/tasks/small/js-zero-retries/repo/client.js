import { withDefaults } from "./options.js";

export function send(request, options) {
  const { retries, timeout } = withDefaults(options);
  let attempts = 1;
  while (!request(timeout) && attempts <= retries) {
    attempts += 1;
  }
  return attempts;
}
