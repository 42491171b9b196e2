/** Makes a cell's editor treat its text as prose for as long as it starts with `%%dsh`. */
import { StreamLanguage } from '@codemirror/language';
import { Compartment, EditorState, type Extension, Prec, type Text } from '@codemirror/state';
import { Decoration, type DecorationSet, EditorView } from '@codemirror/view';

import { DONE_LINE, PROMPT_START } from './syntax';

/** These follow agent/context/mentions.py and agent/prompt_cell.py, which decide what counts. */
const OPTIONS = /^(?:[ \t]+--[\w-]+(?:(?:=|[ \t]+)(?!-)\S+)?)*/;
const SKILL = /^\s*(\/[^\s/]+)(?=\s|$)/d;
const MENTION = /(?<![\w@])@(?:["“][^"”\n]+["”]|[\p{L}\p{M}\p{N}_./\\~:-]*[\p{L}\p{M}\p{N}_/])/gu;

const MAGIC = Decoration.mark({ class: 'dsh-prompt-magic', attributes: { dir: 'ltr' } });
const NAME = Decoration.mark({ class: 'dsh-prompt-name', attributes: { dir: 'ltr' } });
// A name has a direction of its own, so a line takes its direction from the first word of prose.
const LINE = Decoration.line({ attributes: { dir: 'auto' } });

/**
 * This language replaces Python. As it has no tokens, nothing is coloured as a keyword, and the
 * completer does not offer the prompt's own words.
 */
const plainText = StreamLanguage.define({
  name: 'prompt',
  token: stream => (stream.skipToEnd(), null),
  languageData: { closeBrackets: { brackets: [] } },
});

function decorate(doc: Text): DecorationSet {
  const text = doc.toString();
  const magic = PROMPT_START.exec(text)?.[0].length;
  if (!magic) return Decoration.none;
  const start = magic + OPTIONS.exec(text.slice(magic))![0].length;
  const prompt = text.slice(start);
  const ranges = [MAGIC.range(0, start)];
  const skill = SKILL.exec(prompt)?.indices![1];
  if (skill) ranges.push(NAME.range(start + skill[0], start + skill[1]));
  for (const { index, 0: name } of prompt.matchAll(MENTION)) {
    ranges.push(NAME.range(start + index, start + index + name.length));
  }
  for (const { index, 0: done } of prompt.matchAll(DONE_LINE)) {
    ranges.push(MAGIC.range(start + index, start + index + done.length));
  }
  for (let line = 1; line <= doc.lines; line++) ranges.push(LINE.range(doc.line(line).from));
  return Decoration.set(ranges, true);
}

const prose: Extension = [
  Prec.highest(plainText),
  EditorView.lineWrapping,
  EditorView.perLineTextDirection.of(true),
  EditorView.editorAttributes.of({ class: 'dsh-prompt' }),
  EditorView.decorations.compute(['doc'], state => decorate(state.doc)),
];

const isPrompt = (doc: Text) => PROMPT_START.test(doc.sliceString(0, 200));

/** Returns the extension for an editor that holds `source`. It calls `onTyping` in a prompt. */
export function proseWhilePrompt(source: string, onTyping: () => void): Extension {
  const compartment = new Compartment();
  const whilePrompt = [
    prose,
    EditorView.updateListener.of(({ view, docChanged, focusChanged }) => {
      if ((docChanged || focusChanged) && view.hasFocus) onTyping();
    }),
  ];
  return [
    compartment.of(PROMPT_START.test(source) ? whilePrompt : []),
    EditorState.transactionExtender.of(({ docChanged, newDoc, startState }) => {
      if (!docChanged) return null;
      const wasPrompt = compartment.get(startState) === whilePrompt;
      if (isPrompt(newDoc) === wasPrompt) return null;
      return { effects: compartment.reconfigure(wasPrompt ? [] : whilePrompt) };
    }),
  ];
}
