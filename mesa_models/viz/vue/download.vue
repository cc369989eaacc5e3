<template>
  <button @click="request([file.number + 1])">{{ label }}</button>
</template>

<script>
module.exports = {
  watch: {
    "file.number"() {
      const link = document.createElement("a");
      link.download = this.file.name;
      link.href = URL.createObjectURL(new Blob([this.file.text], { type: "text/csv" }));
      link.click();
      setTimeout(() => URL.revokeObjectURL(link.href), 10000);
    },
  },
};
</script>
