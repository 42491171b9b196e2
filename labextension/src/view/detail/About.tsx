import type { PluginDetail } from '../../api/schema';
import { trans } from '../../translation';
import { Button, Facts, Link } from '../parts/controls';
import { useStore } from '../store';
import { shortCommit, tokens } from '../format';

export function About({ plugin }: { plugin: PluginDetail }) {
  const store = useStore();
  const { id, commit, previous_commit: previous } = plugin;
  const rollback = () =>
    store.run(id, trans.__('Rolling back…'), w => store.client.rollback(id, w));
  const untrust = () => store.run(id, trans.__('Saving…'), () => store.client.untrust(id));
  const holder = plugin.managed ? trans.__('Your administrator') : plugin.project && 'dsh.lock';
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
          [trans.__('Installed by'), holder],
          [trans.__('Dialect'), plugin.dialect],
          [trans.__('Category'), plugin.category],
          [trans.__('Listing cost'), plugin.tokens && tokens(plugin.tokens)],
          [trans.__('Needs'), plugin.dependencies.join(', ')],
          [trans.__('Licence'), plugin.license],
          [trans.__('Home page'), plugin.homepage && <Link url={plugin.homepage} />],
          [trans.__('Origin'), plugin.url && <Link url={plugin.url} />],
        ]}
      />
      <div class="dshm-buttons">
        {previous && store.writable && (
          <Button onClick={rollback}>{trans.__('Roll back to %1', shortCommit(previous)!)}</Button>
        )}
        {plugin.needs_trust && plugin.trusted && !plugin.managed && (
          <Button onClick={untrust}>{trans.__('Withdraw trust')}</Button>
        )}
      </div>
    </div>
  );
}
