// The data source of the offline page.

/** Return a data source for a payload that is JSON, compressed with gzip and encoded in base64. */
export const createEmbeddedDataSource = (base64) => ({
  loadData() {
    const binary = atob(base64);
    const bytes = new Uint8Array(binary.length); // `Uint8Array.from` with a callback is ten times slower.
    for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
    return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  },
});
