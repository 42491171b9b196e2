import type { PluginDetail } from '../../api/schema';
import { trans } from '../../translation';
import { pinsToRollBack, RollbackDialog } from '../dialogs/RollbackDialog';
import { Button, Facts, Link } from '../parts/controls';
import { useStore } from '../store';
import { pinnedAt, shortCommit, tokens } from '../format';

const percent = (share: number) => `${Math.round(100 * share)}%`;

function lastEvaluation({ evaluation: last, commit }: PluginDetail): string {
  if (!last) return '';
  const rates = trans.__(
    '%1 with %2 and %3 without it, on %4 (%5). Cases: %6.',
    percent(last.with_skill),
    last.subject,
    percent(last.without_skill),
    last.model,
    last.date,
    last.cases,
  );
  const chance = last.is_clear ? '' : trans.__('The difference may be chance.');
  const outdated = last.commit === commit ? '' : trans.__('That was another version.');
  return [rates, chance, outdated].filter(Boolean).join(' ');
}

export function About({ plugin }: { plugin: PluginDetail }) {
  const store = useStore();
  const { id, name, commit } = plugin;
  const [earlier] = pinsToRollBack(plugin);
  const untrust = () =>
    store.run(id, trans.__('Saving…'), async () => {
      await store.client.untrust(id);
      store.say(
        trans.__('Withdrew trust from every version of %1, in all of your projects.', name),
      );
    });
  return (
    <div>
      <h3>{trans.__('About')}</h3>
      <Facts
        facts={[
          [trans.__('Identifier'), <code>{id}</code>],
          [
            plugin.installed ? trans.__('Pin') : trans.__('Commit'),
            commit ? (
              <code title={commit}>{shortCommit(commit)}</code>
            ) : (
              trans.__('None: read in place')
            ),
          ],
          [trans.__('Dialect'), plugin.dialect],
          [trans.__('Category'), plugin.category],
          [trans.__('Listing cost'), plugin.tokens && tokens(plugin.tokens)],
          [trans.__('Last evaluation'), lastEvaluation(plugin)],
          [trans.__('Needs'), plugin.dependencies.join(', ')],
          [trans.__('Licence'), plugin.license],
          [trans.__('Home page'), plugin.homepage && <Link url={plugin.homepage} />],
          [trans.__('Origin'), plugin.url && <Link url={plugin.url} />],
        ]}
      />
      <div class="dshm-buttons">
        {earlier && store.writable && !plugin.managed && (
          <Button onClick={() => store.set({ dialog: <RollbackDialog plugin={plugin} /> })}>
            {trans.__('Roll back to %1', pinnedAt(earlier.previous_commit))}
          </Button>
        )}
        {plugin.needs_trust && plugin.trusted && !plugin.managed && (
          <Button onClick={untrust}>{trans.__('Withdraw trust')}</Button>
        )}
      </div>
    </div>
  );
}
