import assert from "node:assert/strict";
import { test } from "node:test";
import { send } from "./client.js";

const failing = () => false;

test("three retries by default", () => {
  assert.equal(send(failing), 4);
});

test("no retries", () => {
  assert.equal(send(failing, { retries: 0 }), 1);
});
