import { LabIcon } from '@jupyterlab/ui-components';

const icon = (name: string, path: string) =>
  new LabIcon({
    name: `jupyter-dsh-market:${name}`,
    svgstr: `<svg xmlns="http://www.w3.org/2000/svg" width="16" viewBox="0 0 24 24">
      <path class="jp-icon3" fill="#616161" fill-rule="evenodd" d="${path}"/>
    </svg>`,
  });

export const explainIcon = icon(
  'explain',
  'M2 3h20v15H8l-6 5zm2 2v13.7L7.3 16H20V5zm3 2.5h10v2H7zm0 4h7v2H7z',
);

export const editIcon = icon(
  'edit',
  'M3 17.5l12-12L18.5 9l-12 12H3zM16.4 4.1L18.5 2 22 5.5l-2.1 2.1zM6 1l1.3 3.7L11 6 7.3 7.3 6 11 4.7 7.3 1 6l3.7-1.3z',
);

export const promptIcon = icon(
  'prompt',
  'M2 3h20v15H8l-6 5zm2 2v13.7L7.3 16H20V5zm7 1.5h2v3h3v2h-3v3h-2v-3H8v-2h3z',
);

export const marketIcon = icon(
  'icon',
  'M4 3h16l2 6v1.5a3 3 0 01-1.5 2.6V21h-17v-7.9A3 3 0 012 10.5V9zm1.5 10.5V19H8v-4h4v4h6.5v-5.5a3.3 3.3 0 01-3.2-1.2 4.3 4.3 0 01-6.6 0 3.3 3.3 0 01-3.2 1.2z',
);
