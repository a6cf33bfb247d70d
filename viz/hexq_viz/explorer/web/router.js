// Keeps the current view in the URL's fragment, so that a reload, Back and links work. A route is a flat object.

const REPLACE_DELAY_MILLISECONDS = 100; // Browsers limit the rate of history updates.

const formatRoute = (route) =>
  `#${new URLSearchParams(Object.entries(route).filter(([, value]) => value !== null && value !== undefined))}`;
const removeStep = (fragment) => fragment.replace(/&step=\d+/, "");

/** Return `text` as an index below `length`, or null if it is none. */
export const parseIndex = (text, length) => (/^\d+$/.test(text) && Number(text) < length ? Number(text) : null);

/** Apply the URL now and whenever it changes. Return a function that writes `getRoute()` to the URL. */
export function startRouter({ getRoute, setRoute }, signal) {
  let timer = null;
  let pendingFragment = null;

  function flushFragment() {
    clearTimeout(timer);
    if (pendingFragment) history.replaceState(null, "", pendingFragment);
    pendingFragment = null;
  }

  function readUrl() {
    setRoute(Object.fromEntries(new URLSearchParams(location.hash.slice(1))));
    pendingFragment = formatRoute(getRoute());
    flushFragment();
  }

  /** A change of only the step replaces the history entry, so that Back does not replay an episode. */
  function writeUrl() {
    const fragment = formatRoute(getRoute());
    if (removeStep(fragment) === removeStep(location.hash)) {
      clearTimeout(timer);
      pendingFragment = fragment === location.hash ? null : fragment;
      timer = setTimeout(flushFragment, REPLACE_DELAY_MILLISECONDS);
    } else {
      flushFragment();
      history.pushState(null, "", fragment);
    }
  }

  addEventListener("popstate", readUrl, { signal });
  signal.addEventListener("abort", () => clearTimeout(timer));
  readUrl();
  return () => queueMicrotask(writeUrl); // One action may render several times.
}
