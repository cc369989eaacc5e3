<template>
  <div>
    <form v-if="ready && !record" class="buttons" @submit.prevent="start">
      <label>Your name or number <input type="text" v-model="name" maxlength="40" /></label>
      <button class="solid">Start</button>
      <button v-for="known in Object.keys(kept.records)" :key="known" type="button" @click="goOn(known)">Go on as {{ known }}</button>
      <div v-if="taken" class="alert problem">{{ taken }} has already played in this browser. Choose another name, or go on as {{ taken }}.</div>
    </form>
    <div v-if="record" class="buttons">
      <button v-for="(label, i) in options" :key="i" class="solid choice" :disabled="waiting" @click="choose(i)">{{ label }}</button>
    </div>
  </div>
</template>

<script>
// Every player's record is kept in the browser, so it outlasts a reload, and the server too.
const KEY = "mesa_models experiment";
const DOUBLE_CLICK_MS = 500;

module.exports = {
  data: () => ({ kept: { records: {} }, name: "", taken: "", ready: false, resting: false, pending: false, shownAt: 0 }),
  computed: {
    waiting() {
      return this.resting || this.pending;
    },
  },
  watch: {
    answered() {
      this.pending = false;
      this.ready = true;
      this.shownAt = performance.now();
    },
    record(record) {
      this.kept = { current: record && record.subject, records: { ...this.read().records, ...(record && { [record.subject]: record }) } };
      // A tab that has fallen behind another must not undo its moves.
      const stored = record && this.read().records[record.subject];
      if (stored && stored.seed === record.seed && stored.choices.length > record.choices.length) return this.restore();
      try {
        localStorage.setItem(KEY, JSON.stringify(this.kept));
      } catch (error) {
        console.warn("This browser will not keep the game:", error);
      }
    },
  },
  mounted() {
    this.restore();
    window.addEventListener("focus", this.catchUp);
  },
  beforeDestroy() {
    window.removeEventListener("focus", this.catchUp);
  },
  methods: {
    read() {
      try {
        const kept = JSON.parse(localStorage.getItem(KEY));
        return kept && kept.records ? kept : this.kept;
      } catch (error) {
        return this.kept;
      }
    },
    ask(...what) {
      this.pending = true;
      this.request([this.answered + 1, ...what]);
    },
    restore() {
      this.kept = this.read();
      this.ask("restore", this.kept.records[this.kept.current] || null);
    },
    catchUp() {
      const stored = this.record && this.read().records[this.record.subject];
      if (stored && stored.choices.length > this.record.choices.length) this.ask("restore", stored);
    },
    start() {
      const wanted = this.name.trim().replace(/\s+/g, " ").toLowerCase();
      this.kept = this.read();
      this.taken = Object.keys(this.kept.records).find((subject) => subject.toLowerCase() === wanted);
      if (!this.taken) this.ask("start", this.name);
      this.name = "";
    },
    goOn(subject) {
      this.taken = "";
      this.ask("restore", this.read().records[subject]);
    },
    choose(index) {
      this.resting = true;
      setTimeout(() => (this.resting = false), DOUBLE_CLICK_MS);
      this.ask("choose", index, Math.round(performance.now() - this.shownAt));
    },
  },
};
</script>
