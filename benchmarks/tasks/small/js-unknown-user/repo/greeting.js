import { findUser } from "./store.js";

export async function greeting(id) {
  const user = findUser(id);
  return `Hello, ${user ? user.name : "guest"}`;
}
