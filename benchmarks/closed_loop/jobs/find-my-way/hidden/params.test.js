const assert = require('node:assert')
const { test } = require('node:test')
const FindMyWay = require('..')

test('escapes in a parameter are decoded, once', () => {
  const router = FindMyWay()
  router.on('GET', '/slots/:time', () => {})
  const time = (text) => router.find('GET', `/slots/${text}`).params.time

  assert.equal(time('10%3a30'), '10:30')
  assert.equal(time('10%3A30'), '10:30')
  assert.equal(time('1%3a2%3a3%2f4'), '1:2:3/4')
  assert.equal(time('10%253a30'), '10%3a30')
})
