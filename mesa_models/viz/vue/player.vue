<template>
  <div class="player">
    <button class="solid" @click="reset">Reset</button>
    <button class="solid play" :disabled="!running" @click="toggle">{{ playing ? "❚❚" : "▶" }}</button>
    <button class="solid" :disabled="!running || playing" @click="ask('frame')">Step</button>
    <label class="speed">
      <span>speed: {{ speed.toLocaleString("en") }} {{ unit }}{{ speed > 1 ? "s" : "" }} a frame</span>
      <input type="range" min="0" :max="speeds.length - 1" :value="speeds.indexOf(speed)" @input="chosen = speeds[$event.target.value]" />
    </label>
  </div>
</template>

<script>
// The browser plays, by asking for one frame at a time. So a pause needs no answer, and a slow server only lowers the rate.
const FRAME_MS = 1000 / 30;

module.exports = {
  data: () => ({ playing: false, chosen: 0, asked: 0, due: 0, timer: null }),
  computed: {
    speed() {
      return this.chosen || this.first_speed;
    },
  },
  watch: {
    answered(number) {
      if (number === this.asked && this.playing) {
        this.timer = setTimeout(this.next, this.due - performance.now());
      }
    },
    running(running) {
      if (!running) this.stop();
    },
  },
  created() {
    this.asked = this.answered;
  },
  beforeDestroy() {
    this.stop();
  },
  methods: {
    ask(action) {
      this.request([++this.asked, action, this.speed]);
    },
    next() {
      if (document.hidden) {
        this.timer = setTimeout(this.next, 250);
        return;
      }
      this.due = Math.max(this.due + FRAME_MS, performance.now() + FRAME_MS / 2);
      this.ask("frame");
    },
    stop() {
      this.playing = false;
      clearTimeout(this.timer);
    },
    toggle() {
      if (this.playing) return this.stop();
      this.playing = true;
      this.next();
    },
    reset() {
      this.stop();
      this.ask("reset");
    },
  },
};
</script>
