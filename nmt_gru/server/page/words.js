// The two texts as words, which light up together. Text only ever enters the page as text nodes.

export function element(name, text = "", className = "") {
  return Object.assign(document.createElement(name), { textContent: text, className });
}

// The server counts in code points, and JavaScript's strings do not.
export function slicer(text) {
  const characters = Array.from(text);
  return (start, end) => characters.slice(start, end).join("");
}

// Fill `parent` with the text from `start` to `end`, with each of `pieces` ([bounds, node]) in its place.
function fill(parent, slice, [start, end], pieces) {
  for (const [[from, to], node] of pieces) {
    if (from < start) continue;
    parent.append(slice(start, from), node);
    start = to;
  }
  parent.append(slice(start, end));
}

export class Words {
  constructor(source, mirror, target, describe) {
    Object.assign(this, { source, mirror, target, describe, partners: new Map(), words: [], lit: [] });
    target.addEventListener("pointerover", (event) => this.light(event.target));
    source.addEventListener("pointermove", ({ clientX, clientY }) => {
      this.light(document.elementsFromPoint(clientX, clientY).find((node) => this.partners.has(node)));
    });
    for (const pane of [source, target]) {
      pane.addEventListener("pointerleave", (event) => event.pointerType === "touch" || this.light());
    }
    target.addEventListener("blur", () => this.light());
    target.addEventListener("keydown", (event) => {
      const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
      if (!step || event.shiftKey) return;
      event.preventDefault();
      const at = this.words.indexOf(this.lit[0]) + step;
      this.light(this.words[Math.max(0, Math.min(at, this.words.length - 1))]);
    });
  }

  // The source has changed, so its old links no longer hold.
  forget() {
    this.light();
    this.partners.clear();
    this.words = [];
    this.mirror.textContent = this.source.value + "\n";
  }

  show(translation, sentences) {
    this.forget();
    const [ofSource, ofTarget] = [this.source.value + "\n", translation].map(slicer);
    const sources = new Map();
    const made = (bounds, slice) => {
      const node = element("span", slice(...bounds));
      this.partners.set(node, []);
      return node;
    };
    const pieces = sentences.map((sentence) => {
      const words = sentence.words.map((word) => {
        const node = made(word.target, ofTarget);
        for (const bounds of word.sources) {
          if (!sources.has(bounds[0])) sources.set(bounds[0], [bounds, made(bounds, ofSource)]);
          const [, partner] = sources.get(bounds[0]);
          this.partners.get(node).push(partner);
          this.partners.get(partner).push(node);
        }
        this.words.push(node);
        return [word.target, node];
      });
      const node = element("span", "", sentence.doubts.length ? "doubtful" : "");
      node.title = sentence.doubts.join("; ");
      fill(node, ofTarget, sentence.target, words);
      return [sentence.target, node];
    });
    this.target.replaceChildren();
    this.mirror.replaceChildren();
    fill(this.target, ofTarget, [0], pieces);
    fill(this.mirror, ofSource, [0], [...sources.values()].sort(([[a]], [[b]]) => a - b));
  }

  light(node) {
    for (const old of this.lit) old.classList.remove("lit");
    this.lit = this.partners.has(node) ? [node, ...this.partners.get(node)] : [];
    for (const word of this.lit) word.classList.add("lit");
    const side = (pane) => this.lit.filter((word) => pane.contains(word)).map((word) => word.textContent).join(" ");
    this.describe(this.lit.length ? `${side(this.target)}  ←  ${side(this.mirror)}` : "");
  }
}
