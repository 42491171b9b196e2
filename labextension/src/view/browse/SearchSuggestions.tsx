import { useLayoutEffect, useRef } from 'preact/hooks';

import type { Skill } from '../../api/schema';
import { trans } from '../../translation';
import { Actions } from '../parts/Actions';
import { Button } from '../parts/controls';
import { Marketplaces } from '../sources/Marketplaces';
import { useStore } from '../store';
import { useQuery } from '../useQuery';

/** Shows the single skills, and the marketplaces not yet added, that match the search. */
export function SearchSuggestions({ words }: { words: string }) {
  const store = useStore();
  const { value } = useQuery(() => store.client.suggestions(words), [words, store.revision]);
  const section = useRef<HTMLElement>(null);
  // The best skills of a marketplace that was just added come in above its button.
  const ids = value?.skills.map(skill => skill.id).join();
  useLayoutEffect(() => section.current?.scrollTo(0, 0), [ids]);
  if (!value?.skills.length && !value?.marketplaces.length) return null;
  const { skills, marketplaces } = value;
  return (
    <section
      ref={section}
      class="dshm-offers"
      aria-label={trans.__('Skills and marketplaces')}
      tabIndex={0}
    >
      {skills.length > 0 && (
        <>
          <h3>{trans.__('Matching skills')}</h3>
          <ul class="dshm-list">
            {skills.map(skill => (
              <SkillRow key={skill.id} skill={skill} />
            ))}
          </ul>
        </>
      )}
      {marketplaces.length > 0 && (
        <Marketplaces heading={trans.__('Marketplaces to add')} found={marketplaces} />
      )}
    </section>
  );
}

function SkillRow({ skill: { id, name, plugin, description, installed } }: { skill: Skill }) {
  const store = useStore();
  const install = () => store.run(id, trans.__('Installing…'), w => store.client.install(id, w));
  return (
    <li class="dshm-row">
      <div class="dshm-grow dshm-offer">
        <div class="dshm-line" title={id}>
          {name} <span class="dshm-muted dshm-small">{plugin}</span>
        </div>
        <div class="dshm-description dshm-muted dshm-small" title={description}>
          {description}
        </div>
      </div>
      <Actions task={id}>
        {installed && <span class="dshm-muted dshm-small">{trans.__('Installed')}</span>}
        {!installed && store.writable && (
          <Button label={trans.__('Install only the skill %1', name)} onClick={install}>
            {trans.__('Install')}
          </Button>
        )}
      </Actions>
    </li>
  );
}
