import assert from "node:assert/strict";
import { test } from "node:test";
import { median } from "./stats.js";

test("an even number of samples", () => {
  assert.equal(median([4, 1, 3, 2]), 2.5);
});

test("samples with different numbers of digits", () => {
  assert.equal(median([9, 100, 10]), 10);
});
