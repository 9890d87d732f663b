const assert = require('node:assert');
const { test } = require('node:test');
const qs = require('..');

const limits = { parameterLimit: 2, arrayLimit: 3, depth: 1 };
const cases = {
  strictParameterLimit: { within: 'a=1&b=2', beyond: 'a=1&b=2&c=3' },
  strictArrayLimit: { within: 'a[3]=x', beyond: 'a[4]=x' },
  strictDepth: { within: 'a[b]=x', beyond: 'a[b][c]=x' },
};

for (const [option, { within, beyond }] of Object.entries(cases)) {
  test(option, () => {
    for (const on of [{ [option]: true }, { strict: true }, { strict: false, [option]: true }]) {
      assert.deepStrictEqual(qs.parse(within, { ...limits, ...on }), qs.parse(within, limits));
      assert.throws(() => qs.parse(beyond, { ...limits, ...on }), RangeError);
    }
    assert.deepStrictEqual(qs.parse(beyond, { ...limits, strict: true, [option]: false }), qs.parse(beyond, limits));
  });
}

test('what is no index and no limit does not throw', () => {
  assert.deepStrictEqual(qs.parse('99=x', { strict: true }), { 99: 'x' });
  assert.deepStrictEqual(qs.parse('a=1&b=2', { strict: true, parameterLimit: Infinity }), { a: '1', b: '2' });
});
