/**
 * Drops the second click of a double click if it lands on another button than the first.
 *
 * A button is often replaced as soon as it is pressed, and the user never aimed at its successor.
 */
export function guardDoubleClicks(element: HTMLElement): void {
  let pressed: Element | null = null;
  const onClick = (event: MouseEvent) => {
    const button = (event.target as Element).closest('button');
    if (event.detail < 2) {
      pressed = button;
    } else if (button !== pressed) {
      event.preventDefault();
      event.stopPropagation();
    }
  };
  element.addEventListener('click', onClick, { capture: true });
}
