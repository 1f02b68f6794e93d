const KEY = 'lograft-theme';

/** A browser may forbid storage. The choice then lasts until a reload. */
function withStorage(use: (storage: Storage) => void): void {
  try {
    use(localStorage);
  } catch {}
}

export function applyTheme(): void {
  withStorage((storage) => {
    document.documentElement.dataset['theme'] = storage.getItem(KEY) ?? '';
  });
}

/** Switches between the system's theme and the other one. */
export function switchTheme(): void {
  const { dataset } = document.documentElement;
  const other = matchMedia('(prefers-color-scheme: dark)').matches ? 'light' : 'dark';
  const theme = dataset['theme'] === other ? '' : other;
  dataset['theme'] = theme;
  withStorage((storage) => storage.setItem(KEY, theme));
}
