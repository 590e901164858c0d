// Sends what is entered as soon as it is, then shows the page as the server now makes it.
//   data-save    on or around controls: saved when they change
//   data-post    on a button: sent when it is pressed
//   data-upload  around a file input: also takes a dropped file
//   data-watch   on <main>: something is running, so the page keeps itself up to date
import { morph, showSaved } from "./morph.js";

const words = document.body.dataset;
const status = document.getElementById("status");
const main = document.querySelector("main");
const OURS = { "X-Bayeside": "1" };
const TYPING_PAUSE = 500;
const WATCH_EVERY = 200;

// By the id of what caused each. They last until that succeeds.
const errors = new Map();
const busy = new Set();
let queue = Promise.resolve();
let waiting = 0;
let edits = 0;
let typing = null;
let leaving = false;

// One at a time, so that the server gets them in the order in which they were made.
function send(cause, request) {
  edits++;
  waiting++;
  main.ariaBusy = "true";
  queue = queue.then(async () => {
    try {
      const response = await request();
      const answer = await response.json().catch(() => ({ error: words.unreachable }));
      errors.delete(cause.id);
      if (answer.error) errors.set(cause.id, answer.error);
      else if (answer.go) leave(answer.go);
      else if (answer.page) end(answer.page);
    } catch {
      errors.set(cause.id, words.unreachable);
    }
    waiting--;
    if (leaving) return;
    busy.delete(cause.id);
    cause.removeAttribute("aria-busy");
    status.textContent = waiting ? words.saving : errors.has(cause.id) ? "" : words.saved;
    showErrors();
    if (!waiting) refresh();
  });
}

function leave(address) {
  leaving = true;
  location.assign(address);
}

function end(page) {
  leaving = true;
  document.body.innerHTML = page;
  document.querySelector("h1").focus();
}

async function refresh() {
  const before = edits;
  let response, text;
  try {
    response = await fetch(location.href, { headers: OURS });
    text = await response.text();
  } catch {
    status.textContent = words.unreachable;
    main.ariaBusy = null;
    return;
  }
  if (leaving || before !== edits || waiting) return;
  if (response.redirected) return leave(response.url);
  if (!response.ok) return errors.size || location.reload();
  if (status.textContent === words.unreachable) status.textContent = "";
  const page = new DOMParser().parseFromString(text, "text/html");
  for (const shown of document.querySelectorAll("[data-error]")) shown.remove();
  document.title = page.title;
  morph(document.getElementById("crumb"), page.getElementById("crumb"));
  morph(main, page.querySelector("main"));
  const typedIn = (control) => control === document.activeElement && isText(control);
  showSaved(main, (control) => typedIn(control) || errors.has(control.closest("[data-save]")?.id));
  showErrors();
}

function showErrors() {
  for (const shown of document.querySelectorAll("[data-error]")) shown.remove();
  for (const marked of document.querySelectorAll("[aria-invalid]")) marked.ariaInvalid = null;
  for (const [id, text] of errors) {
    const cause = document.getElementById(id);
    if (!cause) continue;
    const shown = Object.assign(document.createElement("p"), { className: "problem", textContent: text });
    shown.dataset.error = id;
    shown.setAttribute("role", "alert");
    if (cause.matches("td, fieldset, div")) cause.append(shown);
    else if (cause.matches("tr")) cause.firstElementChild.append(shown);
    else cause.parentElement.append(shown);
    for (const control of controls(cause).filter(isText)) control.ariaInvalid = "true";
  }
}

const isText = (control) => control.matches("input[type=text], textarea");
const controls = (box) => (box.name && !box.elements ? [box] : [...box.querySelectorAll("[name]")]);

function values(box, cause) {
  const form = { of: cause.closest("[data-of]")?.dataset.of ?? "" };
  for (const control of box ? controls(box) : []) {
    // Radios need a name of their own for each group.
    const name = control.name.split(" ")[0];
    const off = ["radio", "checkbox"].includes(control.type) && !control.checked;
    if (control.closest("[data-many]")) (form[name] ??= []).push(...(off ? [] : [control.value]));
    else if (control.type === "checkbox") form[name] = control.checked;
    else if (!off) form[name] = control.value;
  }
  return JSON.stringify(form);
}

const post = (address, body) => fetch(address, { method: "POST", body, keepalive: body.length < 20000 });

function save(box) {
  const body = values(box, box);
  // What a button complained of may be what is now being mended.
  for (const id of errors.keys()) if (!document.getElementById(id)?.dataset.save) errors.delete(id);
  status.textContent = words.saving;
  send(box, () => post(box.dataset.save, body));
}

function saveTyping() {
  if (!typing) return;
  const { box, timer } = typing;
  clearTimeout(timer);
  typing = null;
  save(box);
}

// A second click does nothing while the first is on its way.
function begin(cause) {
  if (busy.has(cause.id)) return false;
  busy.add(cause.id);
  cause.setAttribute("aria-busy", "true");
  return true;
}

function upload(zone, files) {
  if (files.length > 1) {
    errors.set(zone.id, words.oneFile);
    showErrors();
  } else if (files.length && begin(zone)) {
    const [file] = files;
    status.textContent = words.sending;
    const address = `${zone.dataset.upload}?name=${encodeURIComponent(file.name)}`;
    send(zone, () => fetch(address, { method: "PUT", body: file }));
  }
}

// Fetched first, so that a refusal appears beside the link.
async function download(link) {
  if (!begin(link)) return;
  try {
    const response = await fetch(link.href, { headers: OURS });
    errors.delete(link.id);
    if (response.ok) {
      const name = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
      const href = URL.createObjectURL(await response.blob());
      Object.assign(document.createElement("a"), { href, download: name }).click();
    } else {
      errors.set(link.id, (await response.json()).error);
    }
  } catch {
    errors.set(link.id, words.unreachable);
  }
  busy.delete(link.id);
  link.removeAttribute("aria-busy");
  showErrors();
}

const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

document.addEventListener("input", ({ target }) => {
  if (target.dataset.filters) {
    for (const row of document.getElementById(target.dataset.filters).rows) {
      const texts = [row.dataset.of, ...[...row.querySelectorAll("input")].map((input) => input.value)];
      row.hidden = !plain(texts.join(" ")).includes(plain(target.value.trim()));
    }
  } else if (isText(target) && target.closest("[data-save]")) {
    edits++;
    if (target.dataset.chooses) document.getElementById(target.dataset.chooses).checked = true;
    clearTimeout(typing?.timer);
    typing = { box: target.closest("[data-save]"), timer: setTimeout(saveTyping, TYPING_PAUSE) };
  }
});

document.addEventListener("change", ({ target }) => {
  saveTyping();
  if (target.type === "file") {
    upload(target.closest("[data-upload]"), [...target.files]);
    target.value = "";
  } else if (target.dataset.query) {
    location.replace(`?${new URLSearchParams({ [target.dataset.query]: target.value })}`);
  } else if (!isText(target) && target.closest("[data-save]")) {
    save(target.closest("[data-save]"));
  }
});

document.addEventListener("click", (event) => {
  // A suggestion is already ticked, so confirming it changes nothing that the browser would report.
  if (event.target.matches("[type=radio][checked]")) save(event.target.closest("[data-save]"));
  const target = event.target.closest("a, button");
  if (!target) return;
  saveTyping();
  if (target.dataset.language) {
    document.cookie = `bayeside-language=${target.dataset.language}; Path=/; Max-Age=31536000; SameSite=Strict`;
    queue.then(() => location.reload());
  } else if (target.dataset.post && event.detail < 2) {
    const body = values(target.closest(".bar"), target);
    // An entry that could not be saved must not be left behind unseen.
    const unsaved = () => target.closest(".bar") && document.querySelector("[aria-invalid]");
    const held = () => (unsaved().focus(), Response.json({ error: words.unsaved }));
    if (begin(target)) send(target, async () => (unsaved() ? held() : post(target.dataset.post, body)));
  } else if ("download" in target.dataset) {
    event.preventDefault();
    download(target);
  } else if (waiting && target.href && !target.target && !target.getAttribute("href").startsWith("#")) {
    event.preventDefault();
    queue.then(() => location.assign(target.href));
  }
});

// Anywhere on the page, since a browser would otherwise open the file in place of the app.
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  const zone = event.target.closest("[data-upload]") ?? document.querySelector(".drop.large");
  if (zone) upload(zone, [...event.dataTransfer.files]);
});

addEventListener("beforeunload", saveTyping);
// After Back or a reload, a browser puts back what its controls showed then, not what is saved.
addEventListener("pageshow", (event) => (event.persisted ? location.reload() : edits || showSaved(main, () => false)));
// Another tab may have changed things meanwhile.
document.addEventListener("visibilitychange", () => (document.hidden ? saveTyping() : leaving || refresh()));

(async function watch() {
  if (!leaving && "watch" in main.dataset && !typing) await refresh();
  setTimeout(watch, WATCH_EVERY);
})();

if (new URLSearchParams(location.search).has("key")) history.replaceState(null, "", location.pathname);
