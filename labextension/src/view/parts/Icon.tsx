const PATHS = {
  add: 'M8 3v10M3 8h10',
  back: 'M13 8H3.5M7.5 4l-4 4 4 4',
  chevron: 'M6 4l4 4-4 4',
  close: 'M4 4l8 8M12 4l-8 8',
  edit: 'M3 13l.6-3L11 2.6 13.4 5 6 12.4zM9.5 4.1l2.4 2.4',
  info: 'M8 2a6 6 0 100 12A6 6 0 008 2zM8 7.5V11M8 5v.3',
  insert: 'M2.5 3h11v4h-11zM8 9.5v5M5.5 12h5',
  refresh: 'M13 8a5 5 0 11-1.5-3.6L13 6M13 2.5V6H9.5',
  search: 'M7 2.5a4.5 4.5 0 100 9 4.5 4.5 0 000-9zM10.3 10.3l3.4 3.4',
  settings: 'M2.5 5h5M11 5h2.5M2.5 11H5M8.5 11h5M9.25 3.25v3.5M6.75 9.25v3.5',
  shield: 'M8 2l5 2v4c0 3-2 5-5 6-3-1-5-3-5-6V4z',
  trash: 'M3 4.5h10M6.5 4.5v-2h3v2M4.3 4.5l.6 9h6.2l.6-9',
  warning: 'M8 2.5l6 10.7H2zM8 6.5v3M8 11.2v.2',
  widen: 'M9.5 2.5h4v4M13.5 2.5L9 7M6.5 13.5h-4v-4M2.5 13.5L7 9',
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class={`dshm-icon dshm-icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

/** Stands in for the icon that plugins do not have. The same name always gets the same hue. */
export function Monogram({ name }: { name: string }) {
  const hue = [...name].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)!) % 360, 0);
  const initial = name.match(/[\p{L}\p{N}]/u)?.[0].toUpperCase();
  return <span class="dshm-monogram" style={{ '--dshm-hue': hue }} data-initial={initial} />;
}
