import { Words, element, slicer } from "./words.js";

const SHORT = 300; // characters; a longer text gets no alternatives
const SURE = 70; // a confidence in a language
const HINT = "Point at a word, or use ← →, to see where it came from.";
const STOPPED = "The server does not answer. Check that nmt-gru serve is running.";

const $ = (id) => document.getElementById(id);
const [source, target, from, to] = ["source", "target", "from", "to"].map($);
const words = new Words(source, $("mirror"), target, (text) => {
  $("hint").textContent = text || (words.words.length ? HINT : "");
});
let settings, languages, detected, timer;
let textRequest = new AbortController();
let fileRequest = new AbortController();

async function call(path, options) {
  let response, answer;
  try {
    response = await fetch(path, options);
    answer = await response.json();
  } catch {
    throw new Error(STOPPED);
  }
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

function showProblem(text) {
  $("problem-text").textContent = text;
  $("problem").hidden = !text;
  target.classList.toggle("stale", Boolean(text));
}

function showList(section, items) {
  section.querySelector("ul").replaceChildren(...items);
  section.hidden = !items.length;
}

function doubt(text, reasons) {
  const item = element("li", text);
  item.append(element("span", reasons.join("; "), "reason"));
  return item;
}

function show({ translatedText = "", sentences = [] }) {
  words.show(translatedText, sentences);
  words.light();
  const slice = slicer(translatedText);
  const doubtful = sentences.filter(({ doubts }) => doubts.length);
  showList($("doubts"), doubtful.map(({ target, doubts }) => doubt(slice(...target), doubts)));
  $("copy").hidden = !translatedText;
}

// Choosing one puts the present translation in its place.
function showAlternatives(shown, others) {
  showList($("alternatives"), others.map((other, index) => {
    const [item, button] = [element("li"), element("button", other.translatedText)];
    button.lang = to.value;
    button.onclick = () => {
      show(other);
      showAlternatives(other, others.with(index, shown));
      $("alternatives").querySelectorAll("button")[index].focus();
    };
    item.append(button);
    return item;
  }));
}

function fields() {
  const rows = $("glossary").value.split("\n").map((line) => line.split(/[=\t](.*)/).map((s) => s.trim()));
  const glossary = Object.fromEntries(rows.filter(([term]) => term).map(([term, other]) => [term, other ?? ""]));
  return { source: from.value, target: to.value, glossary: JSON.stringify(glossary), api_key: $("key").value };
}

// Every change aborts the request before it, so a late answer never replaces a newer one.
function changed() {
  textRequest.abort();
  clearTimeout(timer);
  words.forget();
  const size = Array.from(source.value).length;
  $("count").textContent = size ? `${size.toLocaleString("en")} character${size > 1 ? "s" : ""}` : "";
  $("clear").hidden = !size;
  timer = setTimeout(settings ? translate : start, size ? settings?.frontendTimeout : 0);
}

async function translate() {
  const { signal } = (textRequest = new AbortController());
  const q = source.value;
  const body = JSON.stringify({ ...fields(), q, alignment: true, alternatives: q.length < SHORT ? 3 : 0 });
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body, signal };
  target.ariaBusy = true;
  try {
    const answer = q.trim() ? await call("translate", options) : {};
    if (signal.aborted) return;
    detected = answer.detectedLanguage?.confidence ? answer.detectedLanguage.language : undefined;
    updateLanguages(answer.detectedLanguage?.confidence);
    if (detected === to.value && targetsOf(detected).length) {
      to.value = targetsOf(detected)[0];
      return await translate();
    }
    showProblem("");
    show(answer);
    if (answer.translatedText === q && /\p{L} \p{L}/u.test(q)) {
      $("hint").textContent = `Unchanged. If it is ${language(to.value).name} already, swap the languages.`;
    }
    showAlternatives(answer, (answer.alternatives ?? []).map((text) => ({ translatedText: text })));
  } catch (error) {
    if (!signal.aborted) showProblem(error.message);
  }
  if (!signal.aborted) target.ariaBusy = false;
}

const language = (code) => languages.find((other) => other.code === code);
const targetsOf = (code) => language(code)?.targets ?? [];
const sourceCode = () => (from.value === "auto" ? detected : from.value);

function updateLanguages(confidence = 100) {
  const how = confidence < SURE ? "a guess" : "detected";
  from.options[0].text = from.value === "auto" && detected ? `${language(detected).name} (${how})` : "Detect the language";
  $("swap").disabled = !targetsOf(to.value).includes(sourceCode());
  source.lang = sourceCode() ?? "";
  target.lang = to.value;
}

// The other menu follows, so that the pair always has a model.
function chose(menu) {
  if (from.value !== "auto" && !targetsOf(from.value).includes(to.value)) {
    if (menu === from) to.value = targetsOf(from.value)[0];
    else from.value = languages.find(({ targets }) => targets.includes(to.value)).code;
  }
  updateLanguages();
  changed();
}

async function translateFile(file) {
  if (!file) return;
  fileRequest.abort();
  const { signal } = (fileRequest = new AbortController());
  const [status, body] = [$("file-status"), new FormData()];
  for (const field of Object.entries({ ...fields(), file })) body.append(...field);
  status.classList.remove("failed");
  status.textContent = `Translating ${file.name}…`;
  $("file-doubts").replaceChildren();
  $("file").value = "";
  try {
    if (file.size > 20e6) throw new Error(`${file.name} is over 20 MB. Split it into smaller files.`);
    const answer = await call("translate_file", { method: "POST", body, signal });
    if (signal.aborted) return;
    const link = element("a", `Download the translation of ${file.name}`);
    link.href = "download_file/" + answer.translatedFileUrl.split("/").pop();
    status.replaceChildren(link, " within 10 minutes.");
    const doubts = answer.doubts.slice(0, 200);
    $("file-doubts").append(...doubts.map((d) => doubt([d.place, d.translation].filter(Boolean).join(": "), d.reasons)));
  } catch (error) {
    if (signal.aborted) return;
    status.classList.add("failed");
    status.textContent = error.message;
  }
}

async function start() {
  try {
    [settings, languages] = await Promise.all([call("frontend/settings"), call("languages")]);
  } catch (error) {
    return showProblem(error.message);
  }
  const options = (list) => list.map(({ name, code }) => new Option(name, code));
  const targets = new Set(languages.flatMap(({ targets }) => targets));
  from.replaceChildren(new Option("", "auto"), ...options(languages.filter(({ targets }) => targets.length)));
  to.replaceChildren(...options(languages.filter(({ code }) => targets.has(code))));
  [from.value, to.value] = [settings.language.source.code, settings.language.target.code];
  $("key-row").hidden = !settings.keyRequired;
  $("file").accept = settings.supportedFilesFormat.join();
  chose(from);
}

for (const input of [source, $("glossary"), $("key")]) input.addEventListener("input", changed);
for (const menu of [from, to]) menu.addEventListener("change", () => chose(menu));
$("retry").onclick = changed;
$("swap").onclick = () => {
  const isCurrent = target.ariaBusy !== "true" && $("problem").hidden && target.textContent;
  [from.value, to.value] = [to.value, sourceCode()];
  $("glossary").value = $("glossary").value.replace(/^(.*\S) *= *(\S.*)$/gm, "$2 = $1");
  if (isCurrent) source.value = target.textContent;
  chose(from);
};
$("clear").onclick = () => {
  source.value = "";
  source.focus();
  changed();
};
$("copy").onclick = async () => {
  // The clipboard needs HTTPS or localhost. Elsewhere, the text is left selected.
  const copied = await navigator.clipboard?.writeText(target.textContent).then(() => true, () => false);
  if (!copied) getSelection().selectAllChildren(target);
  $("copy").textContent = copied ? "Copied" : "Selected";
  setTimeout(() => ($("copy").textContent = "Copy"), 1500);
};
$("file").onchange = () => translateFile($("file").files[0]);
for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", name === "dragover");
    if (name === "drop") translateFile(event.dataTransfer.files[0]);
  });
}
start();
