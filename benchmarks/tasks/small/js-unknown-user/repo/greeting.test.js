import assert from "node:assert/strict";
import { test } from "node:test";
import { greeting } from "./greeting.js";
import { findUser } from "./store.js";

test("the store", async () => {
  assert.deepEqual(await findUser(1), { name: "admin" });
});

test("a known user", async () => {
  assert.equal(await greeting(1), "Hello, admin");
});

test("an unknown user", async () => {
  assert.equal(await greeting(2), "Hello, guest");
});
