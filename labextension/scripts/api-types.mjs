// Generates the TypeScript types of the REST API from openapi.yaml, unless they are up to date.
import { statSync, writeFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';

const DOCUMENT = '../jupyter_dsh_market/api/openapi.yaml';
const TYPES = 'src/api/schema.d.ts';

const modified = path => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (modified(TYPES) <= Math.max(modified(DOCUMENT), modified('package-lock.json'))) {
  const { default: generate, astToString, COMMENT_HEADER } = await import('openapi-typescript');
  const options = { rootTypes: true, rootTypesNoSchemaPrefix: true, silent: true };
  const types = await generate(pathToFileURL(DOCUMENT), options);
  writeFileSync(TYPES, COMMENT_HEADER + astToString(types));
}
