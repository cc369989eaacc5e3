<template>
  <fieldset class="controls">
    <legend>{{ title }}</legend>
    <label v-for="control in controls" :key="control.name" class="control">
      <span v-if="control.kind === 'range'" class="name">{{ control.title }}: {{ shown(control) }}</span>
      <span v-else class="name">{{ control.title }}</span>
      <input
        v-if="control.kind === 'range'" type="range" :aria-label="control.title"
        :min="control.low" :max="control.high" :step="control.step" :value="shown(control)"
        @input="draft(control, Number($event.target.value))" @change="send(control, Number($event.target.value))"
      />
      <input
        v-else-if="control.kind === 'checkbox'" type="checkbox" :aria-label="control.title"
        :checked="shown(control)" @change="send(control, $event.target.checked)"
      />
      <select
        v-else-if="control.kind === 'select'" :aria-label="control.title"
        @change="send(control, control.options[$event.target.selectedIndex][0])"
      >
        <option v-for="option in control.options" :key="option[0]" :selected="option[0] === shown(control)">{{ option[1] }}</option>
      </select>
      <input
        v-else type="text" maxlength="100" :aria-label="control.title" :value="shown(control)"
        @input="draft(control, $event.target.value)" @change="send(control, $event.target.value)"
      />
      <small v-if="control.meaning">{{ control.meaning }}</small>
    </label>
  </fieldset>
</template>

<script>
// A slider is sent when it is let go, so one drag is one change. Once that is answered, it shows the server's value.
module.exports = {
  data: () => ({ drafts: {}, asked: 0 }),
  watch: {
    answered(number) {
      for (const [name, draft] of Object.entries(this.drafts)) {
        if (draft.number <= number) this.$delete(this.drafts, name);
      }
    },
  },
  created() {
    this.asked = this.answered;
  },
  methods: {
    shown(control) {
      return (this.drafts[control.name] || control).value;
    },
    draft(control, value, number = Infinity) {
      this.$set(this.drafts, control.name, { value, number });
    },
    send(control, value) {
      this.draft(control, value, ++this.asked);
      this.request([this.asked, control.name, value]);
    },
  },
};
</script>
