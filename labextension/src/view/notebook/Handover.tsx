import { useState } from 'preact/hooks';

import type { Finding, Handover as Result } from '../../api/notebook';
import { trans } from '../../translation';
import { Actions } from '../parts/Actions';
import { Button } from '../parts/controls';
import { MessageAndRemedy, Notice } from '../parts/Notice';
import { useStore } from '../store';

const TASK = 'handover';

/** Shows what `%dsh check` and `%dsh pack` say. Both save the notebook, so they wait for a click. */
export function Handover() {
  const store = useStore();
  const { notebook } = store.host;
  const [result, setResult] = useState<Result | null>(null);
  const run = (command: string, label: string) =>
    store.run(TASK, label, async () => {
      setResult(null);
      const path = notebook.save ? [await notebook.save()] : [];
      setResult(await notebook.command<Result>(command, '--', ...path));
    });
  return (
    <section class="dshm-handover" aria-label={trans.__('Handing over')}>
      <h3>{trans.__('Handing over')}</h3>
      <p class="dshm-muted dshm-small">
        {trans.__('Check that this notebook will replay for someone else, or pack it in one file.')}
      </p>
      <Actions task={TASK}>
        <Button onClick={() => run('check', trans.__('Checking…'))}>{trans.__('Check')}</Button>
        <Button onClick={() => run('pack', trans.__('Packing…'))}>{trans.__('Pack')}</Button>
      </Actions>
      {result && (
        <div role="status">
          <p>
            <b>{result.summary}</b>
          </p>
          {result.findings.map(finding => (
            <FindingNotice finding={finding} />
          ))}
          <p class="dshm-muted dshm-small">{result.contents}</p>
        </div>
      )}
    </section>
  );
}

function FindingNotice({ finding }: { finding: Finding }) {
  return (
    <Notice tone={finding.is_problem ? 'error' : 'info'}>
      <MessageAndRemedy message={finding.message} remedy={finding.remedy} />
    </Notice>
  );
}
