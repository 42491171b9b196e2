/** scripts/build.mjs turns an imported .po file into the JSON that `Gettext` loads. */
declare module '*.po' {
  const catalog: Parameters<import('@jupyterlab/translation').Gettext['loadJSON']>[0];
  export default catalog;
}
