/** Formats the market's records as text. */
import type { Kind } from '../api/schema';
import { trans } from '../translation';

/** These are functions because the language is chosen after this module loads. */
const KIND_NAMES: Record<Kind, { heading(): string; count(n: number): string }> = {
  skills: { heading: () => trans.__('Skills'), count: n => trans._n('%1 skill', '%1 skills', n) },
  commands: {
    heading: () => trans.__('Commands'),
    count: n => trans._n('%1 command', '%1 commands', n),
  },
  agents: {
    heading: () => trans.__('Subagents'),
    count: n => trans._n('%1 subagent', '%1 subagents', n),
  },
  rules: { heading: () => trans.__('Rules'), count: n => trans._n('%1 rule', '%1 rules', n) },
  hooks: { heading: () => trans.__('Hooks'), count: n => trans._n('%1 hook', '%1 hooks', n) },
  mcp_servers: {
    heading: () => trans.__('MCP servers'),
    count: n => trans._n('%1 MCP server', '%1 MCP servers', n),
  },
  lsp_servers: {
    heading: () => trans.__('LSP servers'),
    count: n => trans._n('%1 LSP server', '%1 LSP servers', n),
  },
};

/** The kinds of component, in the order in which the view lists them. */
export const KINDS = Object.keys(KIND_NAMES) as Kind[];

const compact = new Intl.NumberFormat('en', { notation: 'compact' });

export const kindHeading = (kind: Kind) => KIND_NAMES[kind].heading();

export const joined = (...parts: unknown[]) => parts.filter(Boolean).join(' · ');

export const shortCommit = (commit: string | null) => commit?.replace(/^sha256:/, '').slice(0, 8);

export const pinnedAt = (commit: string | null) => shortCommit(commit) || trans.__('its folder');

export const tokens = (count: number) =>
  trans._n('%2 token', '%2 tokens', count, compact.format(count).toLowerCase());

export const pluginCount = (count: number) =>
  trans._n('%2 plugin', '%2 plugins', count, count.toLocaleString());

export function componentCounts(count: (kind: Kind) => number): string {
  const unbroken = (kind: Kind) => KIND_NAMES[kind].count(count(kind)).replaceAll(' ', '\u00a0');
  return joined(...KINDS.filter(count).map(unbroken));
}
