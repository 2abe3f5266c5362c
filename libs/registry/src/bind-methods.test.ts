import { expect, it } from "vitest";
import { bindMethods } from "./bind-methods.js";

class Counter {
  #count = 0;
  name = "counter";

  get count() {
    return this.#count;
  }

  add(amount: number) {
    return (this.#count += amount);
  }
}

it("can be spread, with the methods of a frozen instance's classes", () => {
  const counter = Object.freeze(new (class extends Counter {})());
  const copy = { ...bindMethods(counter) };
  expect(Object.keys(copy).sort()).toEqual(["add", "count", "name"]);
  copy.add(2);
  expect(counter.count).toBe(2);
});

it("wraps each method, and reads fields as they are now", () => {
  const view = bindMethods(new Counter(), (method, name) => (amount) => `${name}: ${method(amount)}`);
  expect([view.add(3), view.count]).toEqual(["add: 3", 3]);
});
