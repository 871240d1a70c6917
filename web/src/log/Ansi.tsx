import Anser from "anser";
import { literally } from "./bytes";

// biome-ignore-start lint/suspicious/noControlCharactersInRegex: they begin a terminal's codes
const colourCodes = /\x1b\[[\d;]*m/g;
const titlesAndLinks = /\x1b\][^\x07\x1b]*(\x07|\x1b\\)|\x1b\(B/g;
// biome-ignore-end lint/suspicious/noControlCharactersInRegex: they begin a terminal's codes

/** A carriage return starts its line again, as progress bars expect. */
const overwritten = /^[^\n]*\r(?=[^\r\n])/gm;

interface Props {
  text: string;
  /** Earlier output, whose colours may still be in force. */
  before?: string;
  mark?: string;
}

/** Terminal output, as text. Colours come from a palette that can be read on the log's background. */
export function Ansi({ text, before = "", mark }: Props) {
  const codes = before.match(colourCodes)?.join("") ?? "";
  const shown = codes + text.replace(titlesAndLinks, "").replace(overwritten, "");
  return Anser.ansiToJson(shown, { use_classes: true, remove_empty: true }).map(
    ({ content, fg, fg_truecolor, decorations }, i) => (
      <span
        // biome-ignore lint/suspicious/noArrayIndexKey: pieces have only their order
        key={i}
        className={[fg?.replace("bright-", ""), ...decorations.map((name) => `ansi-${name}`)].join(" ")}
        style={{ color: exactColour(fg, fg_truecolor) }}
      >
        {mark ? marked(content, mark) : content}
      </span>
    ),
  );
}

/** The colours beyond the first sixteen, made light enough to read. */
function exactColour(name: string | null, truecolor: string | null) {
  const cube = Number(name?.match(/^ansi-palette-(\d+)/)?.[1]) - 16;
  const rgb = truecolor ?? (cube < 216 && [cube / 36, (cube / 6) % 6, cube % 6].map((level) => Math.floor(level) * 51).join());
  return rgb ? `oklch(from rgb(${rgb}) max(l, 0.72) c h)` : undefined;
}

const marked = (text: string, mark: string) =>
  // biome-ignore lint/suspicious/noArrayIndexKey: pieces have only their order
  text.split(new RegExp(`(${literally(mark)})`, "i")).map((piece, i) => (i % 2 ? <mark key={i}>{piece}</mark> : piece));
