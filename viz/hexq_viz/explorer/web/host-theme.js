// The colour scheme of the application that hosts a view.

const DARK_SELECTOR = "[data-jp-theme-light=false], [data-theme=dark], .dark, .vscode-dark";

/** Keep `data-theme` of `element` equal to the theme of JupyterLab, Notebook, marimo or VS Code in `body`. */
export function followHostTheme(element, signal, body = document.body) {
  const updateTheme = () => {
    element.dataset.theme = body.closest(DARK_SELECTOR) ? "dark" : "light";
  };
  const observer = new MutationObserver(updateTheme);
  observer.observe(body, { attributes: true });
  signal.addEventListener("abort", () => observer.disconnect());
  updateTheme();
}
