// Practice's answers in browser storage. A sandboxed frame has none, so it asks the script of notebook.html.

const FORMAT_VERSION = 1; // It is part of the key, so that no page overwrites the answers of another format.

function findStorage() {
  try {
    return localStorage;
  } catch {
    return null;
  }
}

/**
 * Call `onLoad(answers)` with the stored answers of a model, and again whenever another window changes them.
 * Return `saveAnswers(answers)`, which returns false if the browser refuses them.
 */
export function openAnswerStore(modelId, onLoad, signal) {
  const key = `hexq-practice:${FORMAT_VERSION}:${modelId}`;
  const storage = findStorage();
  const loadText = (text) => text && onLoad(JSON.parse(text));
  if (storage) {
    addEventListener("storage", (event) => event.key === key && loadText(event.newValue), { signal });
    queueMicrotask(() => loadText(storage.getItem(key)));
  } else if (parent !== window) {
    addEventListener("message", ({ source, data }) => source === parent && data?.key === key && loadText(data.text), {
      signal,
    });
    parent.postMessage({ key }, "*");
  }
  return (answers) => {
    const text = JSON.stringify(answers);
    try {
      if (storage || parent === window) storage.setItem(key, text);
      else parent.postMessage({ key, text }, "*");
      return true;
    } catch {
      return false;
    }
  };
}
