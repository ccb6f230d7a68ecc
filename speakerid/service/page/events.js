// How the cards hear of each other without importing each other.

function topic() {
  const listeners = [];
  return {
    listen: (listener) => listeners.push(listener),
    announce: (...details) => listeners.forEach((listener) => listener(...details)),
  };
}

/** A recording is being made or offered, so what the page said of the last one is out of date. */
export const attemptBegan = topic();
/** Someone was enrolled or removed, or their takes changed. */
export const bankChanged = topic();
/** The server wants another token. Listeners get the cause. */
export const tokenRefused = topic();
