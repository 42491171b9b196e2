/** Describes the notebook that the view's Notebook page shows. kernel/market_view/ serves it. */

export interface McpServer {
  name: string;
  state: string;
  transport: string;
  target: string;
  tools: number | null;
  cause: string;
  remedy: string;
}

export interface Overview {
  model: string;
  turns: number;
  tokens: number;
  cost: number | null;
  /** This counts the active components of each kind, for each origin. */
  loadout: Record<string, Record<string, number>>;
  servers: McpServer[];
}

/** The reason why a notebook's overview is not available. */
export type Obstacle =
  | { obstacle: 'no-notebook' | 'no-kernel' | 'not-python' | 'not-loaded' }
  | { obstacle: 'not-installed'; python: string };

export interface Finding {
  message: string;
  remedy: string;
  is_problem: boolean;
}

/** What `%dsh check` and `%dsh pack` report. */
export interface Handover {
  summary: string;
  findings: Finding[];
  contents: string;
}

export interface Notebook {
  title(): string;
  overview(): Promise<Overview | Obstacle>;
  /** Runs a `%dsh` command, and returns what `--json` would print. */
  command<T>(...words: string[]): Promise<T>;
  /** Runs a command that asks for a key, and answers it with `key`. */
  commandWithKey<T>(key: string, ...words: string[]): Promise<T>;
  /** Saves the notebook and returns its path, where the front end can do that. */
  save?(): Promise<string>;
  /** Adds a cell, and returns false if this front end cannot do that. */
  insert(code: string): boolean;
  /** Calls `listener` when the overview may have changed. Returns a function that stops this. */
  subscribe(listener: () => void): () => void;
  /** An OAuth login redirects to this address, if the server offers one. */
  redirectUri?: string;
}

export const LOAD_EXTENSION = '%load_ext jupyter_dsh_market';

/** A key travels as a message's binary buffer, which the debug log of a kernel does not show. */
export function keyBuffers(key: string): ArrayBuffer[] {
  return key ? [new TextEncoder().encode(key).buffer] : [];
}

/** Quotes a word for a `%dsh` line, which is split as a shell would split it. */
export function quote(word: string): string {
  const line = word.replace(/\s+/g, ' ');
  return /^[\w@%+=:,./-]+$/.test(line) ? line : `'${line.replaceAll("'", `'"'"'`)}'`;
}
