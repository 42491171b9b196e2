/** Returns a random id. `crypto.randomUUID` is missing from a page that is served over HTTP. */
export function randomId(): string {
  return crypto.getRandomValues(new Uint32Array(2)).join('-');
}
