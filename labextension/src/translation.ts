/**
 * Translates the view with JupyterLab's gettext and the .po files in locale/.
 *
 * To add a message, write it in English: `trans.__('Install %1', name)`, or
 * `trans._n('%1 tool', '%1 tools', count)`. It stays in English until a .po file translates it.
 * Pass a cell magic as an argument, because gettext shows `%%` in a message as `%`.
 *
 * The translations are bundled and not fetched from the server, because the widget must also work
 * where this package is installed only in the kernel.
 */
import { Gettext } from '@jupyterlab/translation';

import simplifiedChinese from '../locale/zh_CN.po';

const DOMAIN = 'jupyter_dsh_market';

export const trans = new Gettext({ domain: DOMAIN, locale: 'en' });
trans.loadJSON(simplifiedChinese, DOMAIN);

/** Chooses the language by a tag such as `zh-CN` or `zh_CN`. */
export function setLanguage(tag: string): void {
  trans.setLocale(/^zh([-_](SG|Hans.*))?$/i.test(tag) ? 'zh-CN' : tag);
}
