// Settling whose takes these are, before anything is added to a person or taken from them.
import { call } from "./api.js";
import { ask, counted } from "./dom.js";

const alike = new Intl.Collator("en", { sensitivity: "base", ignorePunctuation: true });

/** The spelling under which the bank keeps a name. */
export const tidy = (name) => name.normalize().trim();

/** Resolve to the fields {name, existing} of an enrolment, or to null if the user cancels. */
export async function settleName(typed, takeCount) {
  // Fetched now, as others may have enrolled since the list was drawn.
  const { speakers } = await call("GET", "speakers");
  const namesake = speakers.find(({ name }) => name === typed);
  if (namesake) return addOrReplace(namesake, takeCount);
  for (const speaker of speakers.filter(({ name }) => alike.compare(name, typed) === 0)) {
    const answer = await ask(`“${speaker.name}” is enrolled. Is “${typed}” the same person?`, {
      same: `Yes, this is ${speaker.name}`,
      other: "No, someone else",
    });
    if (answer !== "other") return answer ? addOrReplace(speaker, takeCount) : null;
  }
  return { name: typed, existing: "error" };
}

async function addOrReplace({ name, takes }, takeCount) {
  const held = counted(takes, "take");
  const existing = await ask(`${name} is already enrolled, with ${held}.`, {
    add: "Add these takes",
    replace: "Replace the old takes",
  });
  if (existing !== "replace") return existing ? { name, existing } : null;
  const loss =
    `This erases the ${held} that ${name} has now, and cannot be undone. ` +
    `Only the ${counted(takeCount, "take")} given here can take their place.`;
  const isSure = await ask(loss, { erase: `Erase ${held}` }, { destructive: true });
  return isSure ? { name, existing } : null;
}
