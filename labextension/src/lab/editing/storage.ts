/** Keeps a notebook's journals in its browser tab over a reload, and never in its file. */
import { PageConfig } from '@jupyterlab/coreutils';
import type { NotebookPanel } from '@jupyterlab/notebook';

import { Journal } from './journal';

function keyOf({ context }: NotebookPanel): string {
  return `dsh-edits:${PageConfig.getBaseUrl()}${context.path}`;
}

/** Stores the latest journals that fit. They hold old outputs, and a tab has a few megabytes. */
export function storeJournals(panel: NotebookPanel, journals: Journal[]): void {
  sessionStorage.removeItem(keyOf(panel));
  for (const kept = journals.filter(journal => !journal.isEmpty); kept.length; kept.shift()) {
    try {
      return sessionStorage.setItem(keyOf(panel), JSON.stringify(kept));
    } catch {
      continue;
    }
  }
}

export function storedJournals(panel: NotebookPanel): Journal[] {
  const stored: ReturnType<Journal['toJSON']>[] = JSON.parse(
    sessionStorage.getItem(keyOf(panel)) ?? '[]',
  );
  return stored
    .map(({ turn, entries }) => new Journal(panel.model!, turn, entries))
    .filter(journal => journal.isInNotebook);
}
