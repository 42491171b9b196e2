/** Lets the user unfold reasoning or a step while it runs, although each redraw replaces it. */
const STEP = 'details.dsh-step';

/** For each output that the user has touched, whether they left each of its steps unfolded. */
const unfolded = new WeakMap<Element, boolean[]>();

function toggle(summary: Element): void {
  const step = summary.parentElement as HTMLDetailsElement;
  step.open = !step.open;
  const output = step.closest('.jp-OutputArea-output');
  if (!output) return;
  const steps = () => [...output.querySelectorAll<HTMLDetailsElement>(STEP)];
  if (!unfolded.has(output)) {
    new MutationObserver(() => {
      steps().forEach((each, index) => (each.open = !!unfolded.get(output)![index]));
    }).observe(output, { childList: true });
  }
  unfolded.set(
    output,
    steps().map(each => each.open),
  );
}

export function keepFolds(notebook: HTMLElement): void {
  const summaryOf = ({ target }: Event) => (target as Element).closest(`${STEP} > summary`);
  // A redraw between pressing and releasing the button would lose a click, so pressing toggles.
  notebook.addEventListener('mousedown', event => {
    const summary = summaryOf(event);
    if (summary && event.button === 0) toggle(summary);
  });
  notebook.addEventListener('click', event => {
    const summary = summaryOf(event);
    if (!summary) return;
    event.preventDefault();
    if (event.detail === 0) toggle(summary); // The click came from the keyboard.
  });
}
