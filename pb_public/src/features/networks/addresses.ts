/** The addresses of a network, as numbers. */
export interface Range {
  first: bigint;
  last: bigint;
  ipv6: boolean;
}

/** The server stores addresses in their canonical form, so there is no need to validate. */
function parseAddress(text: string): bigint {
  if (!text.includes(":")) {
    return text.split(".").reduce((sum, byte) => (sum << 8n) + BigInt(byte), 0n);
  }
  const [head = [], tail = []] = text.split("::").map((half) => half.split(":").filter(Boolean));
  const zeros = Array<string>(8 - head.length - tail.length).fill("0");
  return [...head, ...zeros, ...tail].reduce(
    (sum, group) => (sum << 16n) + BigInt(`0x${group}`),
    0n,
  );
}

export function parseRange(cidr: string): Range {
  const [address = "", bits] = cidr.split("/");
  const ipv6 = address.includes(":");
  const first = parseAddress(address);
  return { first, last: first + (1n << BigInt((ipv6 ? 128 : 32) - Number(bits))) - 1n, ipv6 };
}

/** The address as a number; undefined if it lies outside the range. */
export function locate(range: Range, address: string): bigint | undefined {
  if (!(range.ipv6 ? /^[\da-f]*:[\da-f:]+$/ : /^[\d.]+$/).test(address)) return undefined;
  const value = parseAddress(address);
  return value >= range.first && value <= range.last ? value : undefined;
}

export function formatAddress(value: bigint, ipv6: boolean): string {
  if (!ipv6) return [24n, 16n, 8n, 0n].map((shift) => (value >> shift) & 255n).join(".");
  const groups = value.toString(16).padStart(32, "0").match(/.{4}/g) ?? [];
  // The URL parser knows how to shorten an IPv6 address.
  return new URL(`http://[${groups.join(":")}]`).hostname.slice(1, -1);
}

/** The text that every address in the range starts with. */
export function commonStart({ first, last, ipv6 }: Range): string {
  const [low, high] = [formatAddress(first, ipv6), formatAddress(last, ipv6)];
  const differs = [...low].findIndex((character, index) => character !== high[index]);
  // Only whole groups count, and where zeros are left out varies within a range.
  return differs < 0
    ? low
    : low
        .slice(0, differs)
        .replace(/[^.:]*$/, "")
        .replace(/(^|:)(0?:.*)$/, "$1");
}
