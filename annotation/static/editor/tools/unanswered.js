/**
 * The clicks that a tool has sent to the server. The answer to one that has left this set is
 * ignored, so Escape, Undo and putting the tool away all take a click back.
 * @template Click
 * @extends {Set<Click>}
 */
export class Unanswered extends Set {
  /** Says whether there was one. */
  dropLast() {
    return this.size > 0 && this.delete([...this][this.size - 1]);
  }
}
