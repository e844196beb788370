import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import {
  addressAt,
  alignedRange,
  dnsAddressOf,
  isRange,
  machineSubnetOf,
  rangesOverlap,
} from "../../../model/azure/cidr";
import { check } from "../../support/model";

const dotted = (number) => [24, 16, 8, 0].map((shift) => Math.floor(number / 2 ** shift) % 256).join(".");

function rangeAt(address, length) {
  const size = 2 ** (32 - length);
  const first = address - (address % size);
  return { text: `${dotted(address)}/${length}`, first, last: first + size - 1, size, length };
}

const ranges = (min, max, addresses = fc.nat(2 ** 32 - 1)) =>
  fc.tuple(addresses, fc.integer({ min, max })).map(([address, length]) => rangeAt(address, length));

test("two ranges overlap exactly when they share an address", () => {
  const crowded = ranges(22, 32, fc.integer({ min: 2 ** 31 - 1024, max: 2 ** 31 + 1024 }));
  const any = fc.oneof(crowded, crowded, ranges(0, 32));
  check(
    fc.property(any, any, (a, b) => {
      assert.equal(rangesOverlap(a.text, b.text), a.first <= b.last && b.first <= a.last);
    }),
    1000,
  );
});

test("aligning a range clears its host bits", () => {
  check(
    fc.property(ranges(0, 32), ({ text, first, length }) => {
      assert.equal(isRange(text), true);
      assert.equal(alignedRange(text), `${dotted(first)}/${length}`);
    }),
  );
});

test("an offset counts from the range's first address", () => {
  check(
    fc.property(ranges(0, 32), fc.nat(), ({ text, first, size }, offset) => {
      assert.equal(addressAt(text, offset % size), dotted(first + (offset % size)));
    }),
  );
});

test("machines get the lower half of the vnet, and DNS the tenth address of Services", () => {
  check(
    fc.property(ranges(8, 27), ({ text, first, length }) => {
      assert.equal(machineSubnetOf(text), `${dotted(first)}/${length + 1}`);
      assert.equal(dnsAddressOf(text), dotted(first + 10));
    }),
  );
});

test("short, octal, hexadecimal and IPv6 forms are not ranges", () => {
  const texts = [
    "",
    "10.0.0.0",
    "10.0/16",
    "010.0.0.0/8",
    "0x0a.0.0.0/8",
    "10.0.0.256/24",
    "10.0.0.0/33",
    "10.0.0.0/08",
    "10.0.0.0/8/8",
    "fd00::/8",
  ];
  assert.deepEqual(texts.filter(isRange), []);
});
