// A DSH plugin. DSH asks only before it leaves its sandbox, so this has it ask about every call,
// and the user's rules decide. Calls to our own server meet the rules when they arrive there.

const ACTIVE = 2;
const HARMLESS = /^(todo_write|skill|job_\w+|list_mcp_resource\w+|read_mcp_resource)$/;

export function apply(ctx, { server, ready }) {
  ctx.on('tools/pre-execute', async ({ name }, next) => {
    const decision = await next();
    const settled = HARMLESS.test(name) || name.startsWith(`mcp__${server}__`);
    return decision.kind === 'allow' && !settled ? { kind: 'ask' } : decision;
  });

  // DSH answers the protocol before its plugins have loaded, and speaks up only if one fails.
  const loader = ctx.get('loader');
  const isFine = (entry) => entry.disabled || entry.fiber?.state === ACTIVE;
  loader.await().then(() => [...loader.entries()].every(isFine) && console.error(ready));
}
