// Bundles the view twice: into lib/ for `jupyter-builder` to pack, and into static/ for the widget.
import { copyFileSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';

import { build } from 'esbuild';
import PO from 'pofile';

import './api-types.mjs';

const STATIC = '../jupyter_dsh_market/static';

/** Loads a .po file in the JSON form that JupyterLab's `Gettext` reads. */
const poFiles = {
  name: 'po-files',
  setup(bundler) {
    bundler.onLoad({ filter: /\.po$/ }, ({ path }) => {
      const { headers, items } = PO.parse(readFileSync(path, 'utf8'));
      const language = headers.Language.replace('_', '-');
      const catalog = { '': { language, pluralForms: headers['Plural-Forms'] } };
      for (const { msgctxt, msgid, msgid_plural, msgstr, flags, obsolete } of items) {
        if (!msgstr[0] || flags.fuzzy || obsolete) continue;
        // `Gettext` recognises a plural by its having several forms, but Chinese has only one.
        const padding = msgid_plural && msgstr.length === 1 ? [''] : [];
        catalog[msgctxt ? `${msgctxt}\u0004${msgid}` : msgid] = [...msgstr, ...padding];
      }
      return { contents: JSON.stringify(catalog), loader: 'json' };
    });
  },
};

/** The widget also runs outside JupyterLab, so it bundles `Gettext` without the rest of it. */
const gettextAlone = {
  name: 'gettext-alone',
  setup(bundler) {
    bundler.onResolve({ filter: /^@jupyterlab\/translation$/ }, () => ({
      path: resolve('node_modules/@jupyterlab/translation/lib/gettext.js'),
    }));
    bundler.onLoad({ filter: /translation.lib.tokens\.js$/ }, () => ({
      contents: "export const DEFAULT_LANGUAGE_CODE = 'en';",
    }));
  },
};

const shared = { bundle: true, format: 'esm', target: 'es2022', logLevel: 'warning' };

await Promise.all([
  build({
    ...shared,
    entryPoints: ['src/lab/index.ts'],
    outdir: 'lib',
    external: [
      '@codemirror/language',
      '@codemirror/state',
      '@codemirror/view',
      '@jupyterlab/*',
      '@lumino/*',
    ],
    plugins: [poFiles],
  }),
  build({
    ...shared,
    entryPoints: ['src/widget.ts', 'style/index.css'],
    entryNames: 'market',
    outdir: STATIC,
    minify: true,
    plugins: [poFiles, gettextAlone],
  }),
]);
for (const bundled of ['marked', 'preact']) {
  copyFileSync(`node_modules/${bundled}/LICENSE`, `${STATIC}/LICENSE.${bundled}`);
}
copyFileSync('node_modules/@codemirror/merge/LICENSE', `${STATIC}/LICENSE.codemirror-merge`);
copyFileSync('LICENSE.gettext', `${STATIC}/LICENSE.gettext`);
