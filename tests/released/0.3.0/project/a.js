// @ts-check
/** One more. */
export function f(a) {
  const b = a;
  return b + 2;
}
