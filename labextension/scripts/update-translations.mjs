// Adds the view's new messages to each .po file, and removes those that are no longer used.
import { globSync, writeFileSync, readFileSync } from 'node:fs';

import { GettextExtractor, JsExtractors } from 'gettext-extractor';
import PO from 'pofile';

const extractor = new GettextExtractor();
extractor
  .createJsParser([
    JsExtractors.callExpression('trans.__', { arguments: { text: 0 } }),
    JsExtractors.callExpression('trans._n', { arguments: { text: 0, textPlural: 1 } }),
    JsExtractors.callExpression('trans._p', { arguments: { context: 0, text: 1 } }),
  ])
  .parseFilesGlob('src/**/*.{ts,tsx}');

const key = ({ msgctxt, msgid }) => JSON.stringify([msgctxt, msgid]);

for (const path of globSync('locale/*.po')) {
  const catalog = PO.parse(readFileSync(path, 'utf8'));
  const nplurals = Number(PO.parsePluralForms(catalog.headers['Plural-Forms']).nplurals);
  const known = new Map(catalog.items.map(item => [key(item), item]));
  // Line numbers are left out, because they would change with every edit of the source.
  catalog.items = PO.parse(extractor.getPotString()).items.map(item => {
    const { msgstr = [], flags = {} } = known.get(key(item)) ?? {};
    return Object.assign(item, { msgstr, flags, nplurals, references: [] });
  });
  writeFileSync(path, catalog.toString());
  const missing = catalog.items.filter(item => !item.msgstr[0]);
  console.log(`${path} has ${missing.length} untranslated messages.`);
}
