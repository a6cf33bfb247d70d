// Keeps the answers in localStorage, and saves them as a file. Both hold the same versioned JSON.

const { header, fileName } = JSON.parse(document.getElementById("settings").textContent);
const storageKey = `${header.format}:${header.sheet}`;
const questions = [...document.querySelectorAll("fieldset")];
const statusLine = document.querySelector("[role=status]");

function readCells(question) {
  return [...question.elements].map((input) => (input.type === "checkbox" ? (input.checked ? "x" : "") : input.value));
}

function serializeAnswers() {
  const answers = Object.fromEntries(questions.map((question) => [question.name, readCells(question)]));
  return JSON.stringify({ ...header, saved: new Date().toISOString(), answers });
}

function showStatus(message = "") {
  const answeredCount = questions.filter((question) => readCells(question).some(Boolean)).length;
  statusLine.textContent = `${answeredCount} of ${questions.length} questions answered. ${message}`;
}

function accessStorage(operation) {
  try {
    operation();
    showStatus();
  } catch {
    showStatus("This browser cannot keep your work: save it before you close the page.");
  }
}

function restoreAnswers() {
  const stored = JSON.parse(localStorage.getItem(storageKey));
  if (stored?.version !== header.version) return;
  for (const question of questions) {
    for (const [index, input] of [...question.elements].entries()) {
      const cell = stored.answers[question.name]?.[index] ?? "";
      if (input.type === "checkbox") input.checked = Boolean(cell);
      else input.value = cell;
    }
  }
}

function downloadAnswers() {
  const href = URL.createObjectURL(new Blob([serializeAnswers()], { type: "application/json" }));
  Object.assign(document.createElement("a"), { href, download: fileName }).click();
  showStatus(`Hand in ${fileName}, from your downloads.`);
}

accessStorage(restoreAnswers);
addEventListener("storage", () => accessStorage(restoreAnswers)); // the same sheet is open in another tab
addEventListener("input", () => accessStorage(() => localStorage.setItem(storageKey, serializeAnswers())));
document.querySelector("button").addEventListener("click", downloadAnswers);
