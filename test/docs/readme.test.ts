import { test } from 'vitest';
import { followPage } from './follow.ts';

test('the README prints what it shows', () => followPage('README.md'));
