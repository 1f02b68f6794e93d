import { test } from 'vitest';
import { followPage } from './follow.ts';

test('the tour prints what it shows', () => followPage('docs/tour.md', { withCluster: false }));
