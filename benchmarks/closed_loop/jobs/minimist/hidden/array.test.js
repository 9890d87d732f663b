const assert = require('node:assert');
const { test } = require('node:test');
const parse = require('..');

const cases = [
  ['--tag a', { array: 'tag' }, { tag: ['a'] }],
  ['--tag a --tag=b --tag c', { array: ['tag'] }, { tag: ['a', 'b', 'c'] }],
  ['--other a', { array: ['tag', 'id'] }, { tag: [], id: [], other: 'a' }],
  ['', { array: 'tag', default: { tag: 'x' } }, { tag: ['x'] }],
  ['', { array: 'tag', default: { tag: ['x', 'y'] } }, { tag: ['x', 'y'] }],
  ['--tag a', { array: 'tag', default: { tag: ['x'] } }, { tag: ['a'] }],
  ['-t a', { array: 'tag', alias: { tag: 't' } }, { tag: ['a'], t: ['a'] }],
  ['--tag a -t b', { array: 't', alias: { tag: 't' } }, { tag: ['a', 'b'], t: ['a', 'b'] }],
  ['', { array: 'tag', alias: { tag: 't' } }, { tag: [], t: [] }],
  ['--id 1 --code 2', { array: ['id', 'code'], string: 'code' }, { id: [1], code: ['2'] }],
  ['--tag a --other b', { array: 'tag', unknown: () => false }, { tag: ['a'] }],
];

for (const [line, options, expected] of cases) {
  test(`${line} with ${JSON.stringify(options)}`, () => {
    assert.deepStrictEqual(parse(line.split(' ').filter(Boolean), options), { _: [], ...expected });
  });
}
