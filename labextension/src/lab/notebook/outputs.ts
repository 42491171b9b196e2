/** Trims a cell's outputs to what agent/tools/cells.py can use, before they leave the page. */
import type { IMimeBundle, IOutput } from '@jupyterlab/nbformat';

export interface OutputLimits {
  /** A longer text keeps this many characters at each end. */
  characters: number;
  /** The characters that this reply may still take. Each output uses some of it up. */
  room: number;
  images: boolean;
}

const TEXT = /^text\/(plain|markdown|latex)$/;
const IMAGE = /^image\/(png|jpeg)$/;
const FIGURE = /^application\/vnd\.(plotly|vega)/;
const FIGURE_SCRIPT = /Plotly\.newPlot\(|vegaEmbed|docs_json = /;
/** Plain text such as `<Styler at 0x1f>`, which says nothing of what is shown. */
const BARE_OBJECT = /^(<.*>|alt\.\w+\(\.\.\.\))?$/;

export function trimOutput(output: IOutput, limits: OutputLimits): object {
  const { output_type, name, text, ename, evalue, data } = output as Record<string, any>;
  if (output_type === 'stream') return { output_type, name, text: trimText(text, limits) };
  if (output_type === 'error') return { output_type, ename, evalue: trimText(evalue, limits) };
  return { output_type, data: trimBundle(data ?? {}, limits) };
}

/** A form that is left out stays as an empty string, so that the model can be told of it. */
function trimBundle(data: IMimeBundle, limits: OutputLimits): object {
  const isBare = BARE_OBJECT.test(asText(data['text/plain'] ?? ''));
  const trim = (type: string, value: unknown) => {
    if (TEXT.test(type)) return trimText(value, limits);
    if (IMAGE.test(type)) return limits.images ? whole(asText(value), limits) : '';
    if (FIGURE.test(type) || type === 'application/json') return whole(value, limits);
    if (!isBare || !['text/html', 'application/javascript'].includes(type)) return '';
    const text = asText(value);
    if (FIGURE_SCRIPT.test(text)) return whole(text, limits);
    return type === 'text/html' ? whole(text.slice(0, 20 * limits.characters), limits) : '';
  };
  return Object.fromEntries(Object.entries(data).map(([type, value]) => [type, trim(type, value)]));
}

function trimText(value: unknown, limits: OutputLimits): string {
  const { characters } = limits;
  const text = asText(value);
  const isShort = text.length <= 2 * characters;
  const kept = isShort ? text : `${text.slice(0, characters)}\n…\n${text.slice(-characters)}`;
  return whole(kept, limits) || (kept && '[left out for its size]');
}

/** Returns `value` if there is room for all of it, and otherwise an empty string. */
function whole<T>(value: T, limits: OutputLimits): T | '' {
  const size = (typeof value === 'string' ? value : JSON.stringify(value)).length;
  if (size > limits.room) return '';
  limits.room -= size;
  return value;
}

function asText(value: unknown): string {
  return Array.isArray(value) ? value.join('') : String(value ?? '');
}
